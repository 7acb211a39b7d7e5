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
        commands-share-only-cli-and-screens:
          files: ["**/cmd/patchlane/internal/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/agent
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/benchmark
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/ci
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/detect
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/incidents
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/operate
            - pkg: github.com/patchlane/patchlane/cmd/patchlane/internal/prove
        forges-know-no-incident:
          files: ["**/internal/delivery/*/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/gen
            - pkg: github.com/patchlane/patchlane/server/internal/delivery$
            - pkg: github.com/patchlane/patchlane/server/internal/evidence
            - pkg: github.com/patchlane/patchlane/server/internal/store$
            - pkg: github.com/patchlane/patchlane/server/internal/store/
        only-forges-use-their-clients:
          files: ["$all", "!**/internal/delivery/{github,gitlab}/**"]
          deny:
            - pkg: github.com/google/go-github
            - pkg: gitlab.com/gitlab-org/api/client-go
        beside-the-pipeline:
          files: ["**/internal/{auth,delivery,fraudlog,input,intake,telemetry,web}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/api
            - pkg: github.com/patchlane/patchlane/server/internal/engineer
            - pkg: github.com/patchlane/patchlane/server/internal/pipeline
        only-server-names-adapters:
          files: ["**/server/internal/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/bwrap
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/container
            - pkg: github.com/patchlane/patchlane/server/internal/sandbox/daytona
            - pkg: github.com/patchlane/patchlane/server/internal/benchmark/chalk
        only-server-names-forges:
          files: ["**/server/internal/**", "!$test", "!**/*test/*.go"]
          list-mode: lax
          allow:
            - github.com/patchlane/patchlane/server/internal/delivery/forge
            - github.com/patchlane/patchlane/server/internal/delivery/retry
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/delivery/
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
            - pkg: github.com/patchlane/patchlane/server/internal/store$
            - pkg: github.com/patchlane/patchlane/server/internal/store/
        engineers-cannot-reach-the-verifier:
          files: ["**/internal/{engineer,target,language,source,tree,sandbox}/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/verify
            - pkg: github.com/patchlane/patchlane/server/internal/evidence
        below-the-engineers:
          files: ["**/internal/{verify,evidence,target,language,source,tree,sandbox}/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/engineer
        the-core-names-no-language:
          files: ["**/server/internal/**", "!$test", "!**/*test/*.go", "!**/internal/language/**", "!**/internal/engineer/search/**"]
          list-mode: lax
          allow:
            - github.com/patchlane/patchlane/server/internal/language/example
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/language/
        languages-lie-below-the-target:
          files: ["**/internal/language/**", "**/internal/target/{config,inspect}/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/target$
        one-reader-of-project-files:
          files: ["**/server/**", "!**/projectfile/*.go"]
          deny:
            - pkg: gopkg.in/ini.v1
            - pkg: mvdan.cc/sh/v3
        sandboxes-know-no-target:
          files: ["**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/patchlane/patchlane/server/internal/target
formatters:
  enable: [gofmt]
