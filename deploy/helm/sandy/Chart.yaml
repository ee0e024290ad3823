apiVersion: v2
name: sandy
description: Lets AI agents investigate real infrastructure safely, for users who sign in with OIDC
type: application
version: 0.2.0
appVersion: 0.2.0
# sandyd is a sidecar container, so that it starts before the front and stops after it.
kubeVersion: ">=1.30.0-0"
