name: Self-test report
description: Tell us how the self-test went on your Hailo-10H, even if everything passed.
title: "Self-test: "
body:
  - type: markdown
    attributes:
      value: |
        Stop other programs that use the device, and run `hailort-genai doctor --self-test`.
        It takes a few minutes. Its report has no personal paths.
  - type: textarea
    id: report
    attributes:
      label: The report
      description: Paste all of it.
      render: text
    validations:
      required: true
  - type: input
    id: hardware
    attributes:
      label: Computer and Hailo module
      placeholder: Raspberry Pi 5 with 8 GB, AI HAT+ 2
    validations:
      required: true
  - type: dropdown
    id: packages
    attributes:
      label: Where HailoRT came from
      options:
        - Raspberry Pi OS (hailo-h10-all)
        - Hailo's own packages
        - Built from source
    validations:
      required: true
  - type: textarea
    id: notes
    attributes:
      label: Anything else
      description: For example, a step of the set-up page that did not work.
