name: Book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: python -m pip install uv && python -m uv sync --group book
      - name: Fetch MovieLens 100K
        continue-on-error: true # without it, lesson 17's page shows its stored outputs
        run: |
          zip=$(python -m uv run python -c 'from fmlearn.data.download import fetch; print(fetch("ml-100k"))')
          echo "FMLEARN_ML100K=$zip" >> "$GITHUB_ENV"
      - name: Build the book
        run: python -m uv run --group book python -m docs.book
      - uses: actions/upload-pages-artifact@v4
        with:
          path: build/book/site

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
