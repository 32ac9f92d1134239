apiVersion: v2
name: priorwatch
description: "Watches classifiers of rare events: did the prior move, or did the model get worse?"
type: application
version: 0.1.0
appVersion: 0.1.0
