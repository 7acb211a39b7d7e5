# What the OpenAPI description needs beyond the contract: the token, and Connect's errors.
openapiOptions:
  file:
    - file: patchlane/v1/benchmark.proto # The first file's options head the merged description.
      option:
        info:
          title: Patchlane
          version: v1
          description: >-
            The unary calls of patchlane.v1.PatchlaneService, as Connect serves them in JSON.
            ListEvents stands in for StreamTimeline. The limits on each field are in the contract.
            Any status but 200 carries a Connect error, such as {"code": "not_found", "message": "..."}.
        securityDefinitions:
          security:
            bearer:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: '"Bearer", a space and a token from "patchlane token create".'
        security:
          - securityRequirement:
              bearer: {}
