import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'smol-toml'
import { expect, test } from 'vitest'
import { cli, cliJson, folderWith, ROOT } from './support.ts'

async function init(...args) {
  const cwd = folderWith()
  const { code, stdout } = await cli(['init', "Zoë's Shop", ...args], { cwd })
  expect(code).toBe(0)
  const folder = join(cwd, "Zoë's Shop")
  return { stdout, folder, read: (file) => readFileSync(join(folder, file), 'utf8') }
}

test.for([
  ['d1_databases', [], 'npx wrangler d1 create zoe-s-shop'],
  [
    'hyperdrive',
    ['--postgres'],
    'npx wrangler hyperdrive create zoe-s-shop --connection-string "$DATABASE_URL" --caching-disabled',
  ],
])('a Worker on %s passes doctor, and its commands name what its config does', async ([binding, flags, create]) => {
  const { stdout, folder, read } = await init('--target', 'worker', ...flags)
  const config = parse(read('wrangler.toml'))
  const [queue, dlq] = config.queues.consumers.map((consumer) => consumer.queue)

  expect(['d1_databases', 'hyperdrive'].filter((key) => key in config)).toEqual([binding])
  expect(read('src/index.ts')).toContain(`name: '${dlq}'`)
  expect(stdout).toContain(`cd 'Zoë'\\''s Shop'\n`)
  expect(stdout).toContain(`npx wrangler queues create ${queue}\n`)
  expect(stdout).toContain(`npx wrangler queues create ${dlq} --message-retention-period-secs 1209600\n`)
  expect(stdout).toContain(create)
  expect(stdout).toContain('npx wrangler secret put ADMIN_TOKEN')
  expect(stdout).toContain(read('.dev.vars').match(/ADMIN_TOKEN=[0-9a-f]{32}/)[0])
  expect(read('.gitignore')).toContain('.dev.vars')

  const { findings } = await cliJson(['doctor', '--max-attempts', '8'], { cwd: folder })
  expect(findings.filter(({ level }) => level !== 'ok')).toMatchObject([{ level: 'skipped', check: 'database' }])
})

test.for(['node', 'worker'])('a %s project asks for the versions that settleq is tested with', async (target) => {
  const own = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  const { dependencies, devDependencies } = JSON.parse((await init('--target', target)).read('package.json'))
  expect({ ...own.devDependencies, settleq: `^${own.version}` }).toMatchObject({ ...dependencies, ...devDependencies })
})

test.for(['src/index.ts', 'wrangler.jsonc'])('beside an existing %s it writes nothing', async (file) => {
  const cwd = folderWith({ [file]: 'mine' })
  const before = readdirSync(cwd, { recursive: true })

  expect(await cli(['init', '--target', 'worker'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(file),
  })
  expect(readdirSync(cwd, { recursive: true })).toEqual(before)
  expect(readFileSync(join(cwd, file), 'utf8')).toBe('mine')
})
