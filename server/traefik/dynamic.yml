http:
  routers:
    site:
      entryPoints: [web]
      rule: PathPrefix(`/`)
      middlewares: [flygate]
      service: site
    flygate:
      entryPoints: [flygate]
      rule: Path(`/check`)
      service: flygate-or-open
      observability:
        accessLogs: false  # Or the gate would learn from its own subrequests.

  middlewares:
    flygate:
      forwardAuth:
        address: http://127.0.0.1:8081/check
        trustForwardHeader: false
        authRequestHeaders: [User-Agent, Accept, Sec-Fetch-Site]
        maxResponseBodySize: 4096

  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
    # The site stays up while the gate is down.
    flygate-or-open:
      failover:
        service: flygate
        fallback: ping@internal
        errors:
          status: ["500-504"]
    flygate:
      loadBalancer:
        serversTransport: flygate
        servers:
          - url: http://127.0.0.1:8080

  serversTransports:
    flygate:
      forwardingTimeouts:
        dialTimeout: 1s
        responseHeaderTimeout: 1s
