apiVersion: batch/v1
kind: CronJob
metadata:
  name: echo-warehouse-cron
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 240
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0 # the next call catches up
      activeDeadlineSeconds: 240
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: call
              image: echo-warehouse
              command: [/usr/libexec/echo-warehouse/call-cron, "http://echo-warehouse:8080"]
              env:
                - name: CRON_SECRET
                  valueFrom:
                    secretKeyRef: {name: echo-warehouse, key: CRON_SECRET}
              resources:
                requests: {cpu: 10m, memory: 16Mi}
                limits: {memory: 64Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
