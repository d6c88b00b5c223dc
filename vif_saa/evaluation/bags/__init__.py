"""Read and write ROS bags without ROS: `reader.Bag`, `topics.find_cameras`, `writer.BagWriter`."""
