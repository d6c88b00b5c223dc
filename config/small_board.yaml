# A starting point for a Raspberry Pi or a small Jetson; it has not been timed on one.
#   ros2 launch vif_saa fusion.launch.py params_file:=small_board.yaml
# Run `vif-saa bench` on the board, and raise output_width as far as it allows: a distant aircraft
# that only the visible camera sees fades when its picture is shrunk.
# Parameter file format 1.
/**/fusion:
  ros__parameters:
    output_width: 640   # the work grows with the number of output pixels
    threads: 2          # leaves two of four cores to the camera drivers and the detector
    monitor_rate: 1.0
    preview_rate: 2.0
    preview_width: 320

/**/quality_monitor:
  ros__parameters:
    rate: 1.0
    stale_after: 5.0
