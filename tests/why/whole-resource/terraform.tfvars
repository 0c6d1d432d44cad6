seed        = "blue"
lowest_port = 9090
