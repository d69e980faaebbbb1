name: Book
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: pages
jobs:
  publish:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: runs/book/html
      - id: deploy
        uses: actions/deploy-pages@v5
  # A job of its own, so that someone else's server cannot hold the book up.
  links:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make links
