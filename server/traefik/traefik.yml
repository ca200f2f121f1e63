# For /etc/traefik/, with dynamic.yml, on Traefik 3.6 or later. The site is on port 3000, and the gate runs as:
#   flygate serve --forward-auth traefik
#   flygate learn --follow /var/log/traefik/site.log

entryPoints:
  web:
    address: ":80"
    asDefault: true
    # Behind a CDN, list its networks here, and in --trusted-proxies of both commands.
    forwardedHeaders:
      trustedIPs: []
  # forwardAuth cannot fail open, so it asks Traefik itself, which can answer in the gate's place.
  flygate:
    address: "127.0.0.1:8081"
    forwardedHeaders:
      trustedIPs: ["127.0.0.1"]

# Answers 200 in the gate's place.
ping:
  manualRouting: true

providers:
  file:
    filename: /etc/traefik/dynamic.yml

accessLog:
  filePath: /var/log/traefik/site.log
  format: json
  fields:
    headers:
      names:
        User-Agent: keep
        Referer: keep
        Accept: keep
        Authorization: redact
        Cookie: redact
        X-Api-Key: redact
        Sec-Fetch-Site: keep
        Sec-Fetch-Mode: keep
        Sec-Fetch-Dest: keep
        Sec-Purpose: keep
        Upgrade: keep
        X-Flygate-Id: keep
