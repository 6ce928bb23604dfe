# Kafka and its tools log to standard error, which leaves standard output to the figures.
Configuration:
  Appenders:
    Console:
      name: stderr
      target: SYSTEM_ERR
      PatternLayout:
        pattern: "%d %p %c: %m%n"
  Loggers:
    Root:
      level: ${sys:log.level:-WARN}
      AppenderRef:
        ref: stderr
