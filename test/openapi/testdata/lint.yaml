extends:
  - recommended-strict
telemetry: "off"
rules:
  # /healthz and /readyz have no 4xx response.
  operation-4xx-response: "off"
