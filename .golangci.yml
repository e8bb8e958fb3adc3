version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forcetypeassert
    - gocritic
    - gosec
    - intrange
    - lll
    - misspell
    - modernize
    - nilnil
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # Imports go one way, in the order of these rules. Each rule denies a package to all but the directories named.
    # The other packages of internal/ import no layer, except for webhook.
    depguard:
      rules:
        cli:
          files: ["!$test", "!**/{cmd,internal/cli}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/cli, desc: it is a higher layer}]
        server:
          files: ["!$test", "!**/internal/{cli,server,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/server, desc: it is a higher layer}]
        panel:
          files: ["!$test", "!**/internal/{cli,server,panel,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/panel, desc: it is a higher layer}]
        api:
          files: ["!$test", "!**/internal/{cli,server,panel,api,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/api, desc: it is a higher layer}]
        service:
          files: ["!$test", "!**/internal/{cli,server,panel,api,service,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/service, desc: it is a higher layer}]
        telemetry:
          files: ["!$test", "!**/internal/{cli,server,panel,api,service,telemetry,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/telemetry, desc: it is a higher layer}]
        engine:
          files: ["!$test", "!**/{bench,internal/{cli,server,panel,api,service,telemetry,engine,testkit}}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/engine, desc: it is a higher layer}]
        storage:
          files: ["!$test", "!**/internal/{cli,server,panel,api,service,telemetry,engine,storage,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/storage, desc: it is a higher layer}]
        sqldb:
          files: ["!$test", "!**/internal/{storage,testkit}/**"]
          deny: [{pkg: github.com/recado-dev/recado/internal/storage/sqldb, desc: SQL belongs in storage}]
        rest:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,api,catalogfile,timefmt}/**"]
          deny: [{pkg: github.com/recado-dev/recado/rest, desc: use the model types of webhook}]
        public:
          files: ["**/{client,rest,verify,outbox,examples}/**", "!$test"]
          deny: [{pkg: github.com/recado-dev/recado/internal, desc: other modules import or copy this code}]
    errcheck:
      exclude-functions:
        - crypto/rand.Read
    gosec:
      excludes:
        - G104 # errcheck has this
    lll:
      line-length: 120
    misspell:
      ignore-rules:
        - recado
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests run programs, read files and use weak randomness on purpose.
      - path: _test\.go|internal/testkit/|bench/
        linters: [gosec]
      # A struct tag cannot be wrapped.
      - source: '`\w+:"'
        linters: [lll]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/recado-dev/recado
