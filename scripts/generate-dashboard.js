// Bundles the dashboard into one page that needs nothing but the API, and writes it as a module.
import { createHash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const CLIENT = new URL('../src/http/dashboard/client/', import.meta.url)
const TARGET = new URL('../src/http/dashboard/page.generated.ts', import.meta.url)

/** esbuild escapes `</script` and `</style`, so its output can be inlined as it is. */
async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(entry, CLIENT))],
    tsconfig: fileURLToPath(new URL('../tsconfig.dashboard.json', import.meta.url)),
    target: ['chrome123', 'firefox124', 'safari17.5'],
    bundle: true,
    minify: true,
    write: false,
  })
  return outputFiles[0].text.trim()
}

function licenceNotice(name) {
  const text = readFileSync(new URL(`../node_modules/${name}/LICENSE`, import.meta.url), 'utf8')
  return `<!-- This page includes ${name}.\n${text}-->`
}

const hash = (text) => `sha256-${createHash('sha256').update(text).digest('base64')}`

export async function generateDashboard() {
  const [script, style] = await Promise.all([bundle('main.tsx'), bundle('styles/index.css')])
  const icon = readFileSync(new URL('logo.svg', CLIENT), 'base64')
  const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Dead letters · settleq</title>
<link rel="icon" href="data:image/svg+xml;base64,${icon}">
<style>${style}</style>
<body>
<noscript>The dashboard needs JavaScript. Without it, use the command line: settleq dead --help</noscript>
<div id="app"></div>
<script>${script}</script>
${licenceNotice('preact')}
</body>
</html>
`
  const constants = { PAGE: page, SCRIPT_HASH: hash(script), STYLE_HASH: hash(style) }
  const lines = Object.entries(constants).map(
    ([name, text]) => `export const ${name}: string = ${JSON.stringify(text)}\n`,
  )
  writeFileSync(TARGET, lines.join(''))
}
