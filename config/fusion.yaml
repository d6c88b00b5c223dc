# Every parameter of the fusion node, at its default. Copy it, keep the lines you change, and run
#   ros2 launch vif_saa fusion.launch.py params_file:=my.yaml
# `vif-saa replay` and `vif-saa doctor` read the same file. docs/nodes.md has the ranges.
# Parameter file format 1.
/**/fusion:
  ros__parameters:
    # Fusion
    method: default         # or paper
    mu: 0.0015              # smoothness of the structure layer
    sigma: 3.0              # size of what counts as texture, in pixels
    lam: 0.001              # weight of the l1 term in the elastic net
    dictionary: ""          # a file from vif-saa learn-dictionary; empty for the shipped one
    threads: 2

    # Registration
    calibration: ""         # a file from vif-saa calibrate
    grid: visible           # whose view the output shows; or infrared
    output_width: 0         # 0 for that camera's own
    assume_aligned: false   # without a calibration: the pictures show exactly the same view
    infrared_yaw: 0.0       # degrees from the visible camera; these three need CameraInfo
    infrared_pitch: 0.0
    infrared_roll: 0.0

    # Thermal camera
    black_hot: false
    telemetry_top: 0        # rows to crop
    telemetry_bottom: 0

    # Timing and faults
    max_skew: 0.0           # seconds; 0 for 20 ms, or half the faster camera's period if longer
    max_wait: 0.15          # seconds without a pair before one camera is shown alone
    infrared_offset: 0.0    # seconds added to each thermal stamp
    pair_by: auto           # or stamp, or arrival
    detect_freeze: true

    # Topics
    reliability: auto       # of the camera subscriptions; or reliable, or best_effort
    monitor_rate: 2.0       # Hz; raise it together with the monitor's rate
    preview_rate: 5.0       # Hz
    preview_width: 640

# docs/monitor.md has the monitor's other parameters.
/**/quality_monitor:
  ros__parameters:
    rate: 2.0
