import { spawnSync } from 'node:child_process'
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { describe, expect, test } from 'vitest'

const pages = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...globSync('docs/*.md')]
const read = (path) => readFileSync(path, 'utf8')
const folder = resolve('.snippets')
rmSync(folder, { recursive: true, force: true })

// A snippet that opens with `// name.ts` can be imported by that name from the others on its page.
const snippets = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => {
    const name = /^\/\/ ([\w.-]+\.ts)\b/.exec(code)?.[1] ?? 'snippet.ts'
    const named = join(folder, basename(page, '.md'), name)
    const file = existsSync(named) ? join(dirname(named), `${index}-${name}`) : named
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, `${code}\nexport {}\n`)
    return { page, file, runtime: name === 'worker.ts' ? 'worker' : 'node', isTest: code.includes("from 'vitest'") }
  }),
)

test.each([
  ['node', 'node'],
  ['worker', '@cloudflare/workers-types'],
])('every %s snippet compiles', (runtime, types) => {
  const files = snippets.filter((snippet) => snippet.runtime === runtime).map(({ file }) => file)
  const compilerOptions = { types: [types], noUnusedLocals: false, noUnusedParameters: false, declaration: false }
  const project = join(folder, `tsconfig.${runtime}.json`)
  writeFileSync(project, JSON.stringify({ extends: '../tsconfig.json', compilerOptions, files, include: [] }))
  const { stdout, status } = spawnSync('node_modules/.bin/tsc', ['-p', project], { encoding: 'utf8' })
  expect([stdout, status]).toEqual(['', 0])
})

for (const { page, file } of snippets.filter(({ isTest }) => isTest)) describe(page, () => import(file))

test('every link between pages leads somewhere', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))
      })
      .map(([link]) => `${page}: ${link}`),
  )
  expect(broken).toEqual([])
})

test('the README lists every page', () => {
  expect(globSync('docs/*.md').filter((page) => !read('README.md').includes(`(${page})`))).toEqual([])
})
