version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    rules:
      # This test helper returns the error that it has just checked.
      - linters: [errcheck]
        source: '^\s*rig\.WantError\('
      # The tests' harness is exported only so that several test packages can share it.
      - linters: [revive]
        path: ^internal/rig/
        text: '^exported: '
  settings:
    gocyclo:
      min-complexity: 22
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/codex-terra/terra

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
