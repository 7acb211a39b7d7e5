version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilnesserr, rowserrcheck, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        commands-use-only-client-and-server:
          files: ["**/cmd/patchlane/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/cases
            - pkg: github.com/patchlane/patchlane/bank-service
        only-server-names-adapters:
          files: ["**/server/internal/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/bwrap
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/container
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/daytona
            - pkg: github.com/patchlane/patchlane/server/internal/benchmark/chalk
        nothing-knows-the-bank:
          files: ["**/internal/{pipeline,engineer,verify,evidence,target,language,source,tree,sandbox}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/cases
            - pkg: github.com/patchlane/patchlane/bank-service
            - pkg: github.com/patchlane/patchlane/server/internal/scenario
            - pkg: github.com/patchlane/patchlane/server/internal/api
        pipeline-names-no-engineer:
          files: ["**/internal/{api,pipeline,verify,evidence}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/engineer/
        below-the-pipeline:
          files: ["**/internal/{engineer,verify,evidence,target,language,source,tree,sandbox}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/pipeline
            - pkg: github.com/patchlane/patchlane/server/internal/store
        engineers-cannot-reach-the-verifier:
          files: ["**/internal/{engineer,target,language,source,tree,sandbox}/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/verify
            - pkg: github.com/patchlane/patchlane/server/internal/evidence
        below-the-engineers:
          files: ["**/internal/{verify,evidence,target,language,source,tree,sandbox}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/engineer
        sandboxes-know-no-target:
          files: ["**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/target
formatters:
  enable: [gofmt]
