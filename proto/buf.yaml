version: v2
breaking:
  use:
    - FILE
lint:
  use:
    - STANDARD
    - COMMENTS
