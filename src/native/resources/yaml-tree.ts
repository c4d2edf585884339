import { type ErrorCode, isAlias, isMap, isSeq, LineCounter, type ParsedNode, parseDocument } from 'yaml'
import { invalidFile } from './files.ts'

const DEEPEST = 32
// Aliases can make a few lines unfold into a huge tree.
const MOST_VALUES = 100_000
// Text that is copied from a web page has them in its indentation, or after a name.
const NO_BREAK_SPACE = /^ *(?:[\w.-]+:)?\u00a0/

// The parser's own messages quote the file, which may hold a password.
const SYNTAX_ERRORS: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'it is indented with a tab. Use spaces',
  BAD_INDENT: 'its indentation is wrong, or a bracket above is not closed',
  BLOCK_AS_IMPLICIT_KEY: 'its indentation is wrong, or a value with ": " in it needs quotes',
  MULTILINE_IMPLICIT_KEY: 'a name lacks its ": ", or the indentation is wrong',
  MISSING_CHAR: 'a quote, bracket, comma or colon is missing. Inside { }, put quotes around a variable',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no escape. Use single quotes',
  MULTIPLE_DOCS: 'it holds more than one document',
  RESOURCE_EXHAUSTION: 'it is nested too deeply',
}

/** A YAML value that knows its line. A scalar's `text` is as it was written: `007` stays `'007'`. */
export type Tree = { readonly line: number; readonly size: number } & (
  | { readonly kind: 'scalar'; readonly text: string; readonly value: unknown }
  | { readonly kind: 'list'; readonly items: readonly Tree[] }
  | { readonly kind: 'mapping'; readonly entries: ReadonlyMap<string, Tree> }
)

/** The file's one document, with aliases and merge keys resolved. A mapping's value has the line of its key. */
export function parseTree(source: string, file: string): Tree {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line
  // The parser's check for repeated keys takes quadratic time.
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false }
  const lines = source.split(/\r\n?|\n/)
  const { contents, errors, warnings } = parseDocument(lines.join('\n'), options)
  const unseen = lines.findIndex((line) => NO_BREAK_SPACE.test(line))
  if (unseen !== -1) throw invalidFile(file, unseen + 1, 'it has a no-break space where YAML needs a plain one.')
  const [problem] = [...errors, ...warnings]
  if (problem) {
    const reason = SYNTAX_ERRORS[problem.code] ?? 'a value here may need quotes, as a variable inside { } does'
    throw invalidFile(file, lineAt(problem.pos[0]), `this is not valid YAML: ${reason}.`)
  }
  const anchors = new Map<string, Tree>()

  function convert(node: ParsedNode | null, line: number, depth: number): Tree {
    if (depth > DEEPEST) throw invalidFile(file, line, `it is nested more than ${DEEPEST} deep.`)
    if (!node) return { kind: 'scalar', line, size: 1, text: '', value: null }
    const tree = convertByKind(node, line, depth + 1)
    if (tree.size > MOST_VALUES) throw invalidFile(file, line, `it unfolds into more than ${MOST_VALUES} values.`)
    if (node.anchor) anchors.set(node.anchor, tree)
    return tree
  }

  function convertByKind(node: ParsedNode, line: number, depth: number): Tree {
    if (isAlias(node)) {
      const target = anchors.get(node.source)
      if (target) return { ...target, line }
      throw invalidFile(file, line, 'no anchor above has this name. A value that starts with * needs quotes.')
    }
    if (isSeq(node)) {
      const items = node.items.map((item) => convert(item, lineAt(item.range[0]), depth))
      return { kind: 'list', line, size: sizeOf(items), items }
    }
    if (!isMap(node)) return { kind: 'scalar', line, size: 1, text: node.source, value: node.value }

    const entries = new Map<string, Tree>()
    for (const pair of node.items) {
      const key = convert(pair.key, lineAt((pair.key ?? node).range[0]), depth)
      if (key.kind !== 'scalar') throw invalidFile(file, key.line, 'a name must be plain text.')
      const earlier = entries.get(key.text)
      if (earlier) throw invalidFile(file, key.line, `${shown(key.text)} is already given on line ${earlier.line}.`)
      entries.set(key.text, convert(pair.value, key.line, depth))
    }
    const size = sizeOf([...entries.values()])
    const merged = entries.get('<<')
    entries.delete('<<')
    for (const base of merged?.kind === 'list' ? merged.items : merged ? [merged] : []) {
      if (base.kind !== 'mapping') throw invalidFile(file, base.line, '<< must be given a mapping.')
      if (size <= MOST_VALUES)
        for (const [name, value] of base.entries) if (!entries.has(name)) entries.set(name, value)
    }
    return { kind: 'mapping', line, size, entries }
  }

  return convert(contents, 1, 0)
}

/** A name from the file, for an error. What does not look like a name may be a piece of a password. */
export function shown(name: string): string {
  return /^[\p{L}\p{M}\w.-]{1,64}$/u.test(name) ? `"${name}"` : 'the name here'
}

function sizeOf(members: readonly Tree[]): number {
  return members.reduce((sum, { size }) => sum + size, 1)
}
