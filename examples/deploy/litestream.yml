# Continuous replication. Install as /etc/litestream.yml, and run Litestream as the board's user. See docs/recovery.md.

# Withdrawn text stays in the replica until the snapshots that hold it expire.
snapshot:
  interval: 6h
  retention: 24h

dbs:
  - path: /var/lib/drillboard/drillboard.db
    replica:
      # Another disk, or `url: s3://BUCKET/drillboard`. It holds every scope and the board's key.
      path: /mnt/replica/drillboard
