apiVersion: v2
name: kinspan
description: Traces agents' process trees on every node, and names the cause when one hangs
type: application
version: 0.1.0
appVersion: dev
# The first with securityContext.appArmorProfile.
kubeVersion: ">=1.30.0-0"
