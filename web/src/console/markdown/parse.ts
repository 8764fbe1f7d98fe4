import markdownIt, { type StateBlock, type StateInline, type Token } from 'markdown-it'
import cjkFriendly from 'markdown-it-cjk-friendly'

export interface Block {
  source: string
  tokens: Token[]
}

// "$5 and $6" is money: a formula's dollars hug it, and no digit follows the last.
const INLINE_MATH = /\$\$(.{1,2000}?)\$\$|\\\((.{1,2000}?)\\\)|\$(?=\S)([^$\n`]{1,500})(?<=\S)\$(?!\d)/sy
const MEDIA = /^MEDIA:(?! *https?:)(.+)/my
const CLOSERS: Record<string, string> = { $$: '$$', '\\[': '\\]' }

function inlineMath(state: StateInline, silent: boolean) {
  INLINE_MATH.lastIndex = state.pos
  const found = INLINE_MATH.exec(state.src)
  if (!found || INLINE_MATH.lastIndex > state.posMax) return false
  if (!silent) state.push('math', '', 0).content = found[1] ?? found[2] ?? found[3]!
  state.pos += found[0].length
  return true
}

function blockMath(state: StateBlock, first: number, end: number, silent: boolean) {
  const line = (at: number) => state.getLines(at, at + 1, state.blkIndent, false).trim()
  const closer = CLOSERS[line(first).slice(0, 2)]
  if (!closer) return false
  let [last, tex] = [first, line(first).slice(2)]
  while (!tex.includes(closer) && last + 1 < end && line(last + 1)) tex += `\n${line(++last)}`
  if (!tex.endsWith(closer) || tex.indexOf(closer) < tex.length - 2) return false
  if (silent) return true
  Object.assign(state.push('math', '', 0), { content: tex.slice(0, -2), map: [first, last + 1] })
  state.line = last + 1
  return true
}

/** A line `MEDIA:path` sends a file, as it does in a chat app. */
function media(state: StateInline, silent: boolean) {
  MEDIA.lastIndex = state.pos
  const found = MEDIA.exec(state.src)
  if (!found || MEDIA.lastIndex > state.posMax) return false
  if (!silent) state.push('media', '', 0).content = found[1]!.trim().replace(/^[`"']|[`"']$/g, '')
  state.pos += found[0].length
  return true
}

const parser = markdownIt({ html: false, linkify: true, breaks: true }).use(cjkFriendly)
parser.disable('reference') // it would swallow a source such as "[1]: address"
parser.linkify.set({ fuzzyLink: false }) // notes.md is a file, not a site in Moldova
parser.inline.ruler.before('escape', 'math', inlineMath)
parser.inline.ruler.before('text', 'media', media)
parser.block.ruler.before('fence', 'math', blockMath, { alt: ['paragraph', 'list'] })
parser.core.ruler.before('inline', 'tasks', ({ tokens }) => {
  for (const [at, token] of tokens.entries()) {
    if (token.type === 'inline' && tokens[at - 2]?.type === 'list_item_open') token.content = token.content.replace(/^\[[ x]\] /i, (box) => (box[1] === ' ' ? '☐ ' : '☑ '))
  }
})

/** Top-level blocks, each with its source, so that only one that has changed is drawn again. */
export function blocks(text: string): Block[] {
  const lines = text.split(/\r\n?|\n/)
  const found: Block[] = []
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) found.push({ source: lines.slice(...token.map!).join('\n'), tokens: [] })
    found.at(-1)!.tokens.push(token)
  }
  return found
}

/** The start of a text as words alone, for a list that shows a line or two of it. */
export function preview(text: string): string {
  const words = (token: Token): string => token.children?.map(words).join('') ?? (token.type.endsWith('break') ? ' ' : token.content)
  return parser.parse(text.slice(0, 1000), {}).map(words).filter(Boolean).join(' ')
}
