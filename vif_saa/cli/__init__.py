"""The `vif-saa` command: one thin module per subcommand."""
