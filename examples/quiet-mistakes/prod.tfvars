tags = { stage = "prod" }
