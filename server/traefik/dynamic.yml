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
      middlewares: [flygate-or-open, flygate-drop-own-address]
      service: flygate
      observability:
        accessLogs: false  # Or the gate would learn from its own subrequests.
    flygate-websocket:
      entryPoints: [flygate]
      rule: Path(`/check`) && HeaderRegexp(`Sec-WebSocket-Key`, `.`)
      middlewares: [flygate-keep-websocket, flygate-or-open, flygate-drop-own-address]
      service: flygate
      observability:
        accessLogs: false

  middlewares:
    flygate:
      chain:
        middlewares: [flygate-drop-claims, flygate-ask]
    # A CDN passes on a visitor's copy of these, and the gate would judge that in place of the request.
    flygate-drop-claims:
      headers:
        customRequestHeaders:
          X-Forwarded-Uri: ""
          X-Forwarded-Method: ""
          # If your CDN rewrites Host and always sets this one itself, remove it here and in authResponseHeaders.
          X-Forwarded-Host: ""
    flygate-ask:
      forwardAuth:
        address: http://127.0.0.1:8081/check
        # The entry point has already dropped X-Forwarded-* from all but its trustedIPs.
        trustForwardHeader: true
        authRequestHeaders:
          [User-Agent, Accept, Accept-Language, Referer, Origin,
           Sec-Fetch-Site, Sec-Fetch-Mode, Sec-Fetch-Dest, Sec-Purpose, Sec-WebSocket-Key,
           Cookie, Authorization, X-Api-Key, Api-Key, X-Auth-Token, X-Access-Token, Private-Token,
           CF-Connecting-IP, True-Client-IP, Fastly-Client-IP, X-Azure-ClientIP, Forwarded]
        # The site gets these from the answer, and never from the visitor.
        authResponseHeaders:
          - X-Forwarded-Host  # with the value of Host
          - Upgrade  # only for a websocket: after an upgrade to HTTP/2, requests would pass unjudged
        preserveLocationHeader: true  # Or Continue would lead to the gate's own address.
    flygate-keep-websocket:
      headers:
        customResponseHeaders:
          Upgrade: websocket
    # The site stays up while the gate is down.
    flygate-or-open:
      errors:
        status: ["500-504"]
        statusRewrites:
          "500-504": 200
        service: ping@internal
    # Or every visitor would look like a proxy for 127.0.0.1.
    flygate-drop-own-address:
      headers:
        customRequestHeaders:
          X-Real-Ip: ""

  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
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
