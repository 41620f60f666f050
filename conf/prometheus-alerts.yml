# Alert rules for Prometheus. Every core gives the whole installation's figures, so the rules take max or min, not sum.
groups:
  - name: harvestry
    rules:
      - alert: HarvestryCannotBeScraped
        expr: up{job="harvestry"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The core at {{ $labels.instance }} does not answer, or refuses the secret."

      - alert: HarvestryServiceDown
        expr: min by (job, service, name) (harvestry_service_up{service=~"core|scheduler|database|store|agent"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} {{ $labels.name }} is down. See Settings > Status."

      # Nothing is known of these while the store is down.
      - alert: HarvestryPartOfTheStoreDown
        expr: >-
          min by (job, service, name) (harvestry_service_up{service=~"replay|volume|replica|archive"}) == 0
          and on (job) min by (job) (harvestry_service_up{service="store"}) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} {{ $labels.name }} is down. See Settings > Status."

      - alert: HarvestryNeedsAttention
        expr: max by (job, service, name) (harvestry_service_troubled) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} {{ $labels.name }} needs attention. See Settings > Status."

      # Volumes fill in turn, so they count together.
      - alert: HarvestryStoreFilling
        expr: >-
          sum by (job) (max by (job, name) (harvestry_disk_free_bytes{service="volume"})) < 50e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The store's volumes have {{ $value | humanize }}B free. Add a volume."

      - alert: HarvestryDiskLow
        expr: >-
          min by (job, service, name)
          (harvestry_disk_free_bytes{service!="volume"} / harvestry_disk_size_bytes) < 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of the {{ $labels.service }} {{ $labels.name }} is {{ $value | humanizePercentage }} free."

      - alert: HarvestryQueueStalled
        expr: max by (job) (harvestry_oldest_queued_harvest_seconds) > 12 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A harvest has been due for {{ $value | humanizeDuration }}. The Queue page says why it waits."

      # An audit takes as long as the holdings are large.
      - alert: HarvestryStepStalled
        expr: max by (job, step) (harvestry_oldest_waiting_step_seconds{step!~"audit|batch|outside"}) > 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A step {{ $labels.step }} has been open for {{ $value | humanizeDuration }}. See the Board."

      - alert: HarvestryStepFailed
        expr: max by (job, step) (harvestry_steps{status="exception"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the step {{ $labels.step }} have failed. Retry them on the Board."

      - alert: HarvestryReplicaBehind
        expr: min by (job, replica) (min_over_time(harvestry_replica_results_behind[6h])) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.replica }} has not caught up for six hours."

      - alert: HarvestryDamage
        expr: max by (job, place, state) (harvestry_fixity_damaged_files{state=~"waiting|stranded|lost"}) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} files on {{ $labels.place }} cannot be mended. See Preservation."

      - alert: HarvestryNoRecentBackup
        expr: time() - max by (job) (harvestry_last_backup_time_seconds{holds="database"}) > 2 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "There has been no good backup for two days."

      - alert: HarvestryRequestsFailing
        expr: sum by (job, core) (rate(harvestry_requests_total{status="5xx", area!="soap"}[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The core {{ $labels.core }} is failing requests. See its warnings under Settings > Status."
