apiVersion: v2
name: proofmark
description: A cluster that grades C assignments
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
