# Azure publishes no schema for this kind. Its objects show a configuration; nothing reads them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluxconfigs.clusterconfig.azure.com
spec:
  group: clusterconfig.azure.com
  names: {kind: FluxConfig, plural: fluxconfigs}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Scope, type: string, jsonPath: .spec.scope}
        - {name: Compliance, type: string, jsonPath: .status.complianceState}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
