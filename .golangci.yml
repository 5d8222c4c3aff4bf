version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    errorlint:
      errorf: false # %v is how an error is kept out of a package's API
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush and Fprint
    rules:
      # gorilla/websocket documents that a handshake's response body needs no Close.
      - linters: [bodyclose]
        source: '\.Dial(Context)?\('

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
