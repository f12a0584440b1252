apiVersion: 1

providers:
  - name: agentotel
    folder: agentotel
    type: file
    options:
      path: /dashboards
