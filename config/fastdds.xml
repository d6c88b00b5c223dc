<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS with room for images. Its default shared-memory segment is 512 KB, less than one frame,
  so best-effort images are lost and reliable ones are late. The publisher's segment is what counts:
  the vif_saa nodes load this file by themselves, and camera drivers must be started with

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml   # Humble, Jazzy
    export FASTDDS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml    # Kilted and later

  Each process takes 32 MB of /dev/shm. With ROS_LOCALHOST_ONLY=1, use fastdds_localhost.xml.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images</transport_id>
      <type>SHM</type>
      <maxMessageSize>16777216</maxMessageSize>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="vif_saa" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>images</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <!-- A peer that misses the first announcements would wait 3 s for the next. -->
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
