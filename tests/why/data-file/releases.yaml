spring:
  date: "2025-04-01T00:00:00Z"
autumn:
  date: "1 October"
