/** Tokens become elements directly. No string is ever read as HTML, so text stays text. */
import type { Token } from 'markdown-it'
import { defineAsyncComponent, h, type VNodeChild } from 'vue'
import { fileName } from '../format'
import CodeBlock from './CodeBlock.vue'

const MathFormula = defineAsyncComponent(() => import('./MathFormula.vue'))
const DiagramView = defineAsyncComponent(() => import('../canvas/DiagramView.vue'))
const REMOTE = /^([a-z][\w+.-]*:|\/\/)/i

/** The address of a file that the text names, in its workspace. */
export type Locate = (path: string) => string

export function render(tokens: Token[], locate: Locate): VNodeChild[] {
  const open: { token?: Token; children: VNodeChild[] }[] = [{ children: [] }]
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] })
      continue
    }
    const closed = token.nesting === -1 ? open.pop() : undefined
    open.at(-1)!.children.push(closed ? element(closed.token!, closed.children, locate) : leaf(token, locate))
  }
  return open[0]!.children
}

function element(token: Token, children: VNodeChild[], locate: Locate): VNodeChild {
  if (token.hidden) return children
  if (token.tag === 'a') return link(String(token.attrGet('href')), children, locate)
  if (token.tag === 'table') return h('div', { class: 'table-box', tabindex: 0 }, h('table', children))
  // The page has its own outline; a reply's headings all sit one level below its title.
  const heading = /^h\d$/.test(token.tag) ? { 'aria-level': 2 } : {}
  return h(token.tag, { ...Object.fromEntries(token.attrs ?? []), ...heading }, children)
}

function leaf(token: Token, locate: Locate): VNodeChild {
  switch (token.type) {
    case 'inline':
      return render(token.children ?? [], locate)
    case 'softbreak':
    case 'hardbreak':
    case 'hr':
      return h(token.tag)
    case 'code_inline':
      return h('code', token.content)
    case 'fence':
    case 'code_block':
      return code(token.content.replace(/\n$/, ''), token.info.trim().split(/\s/)[0]!)
    case 'math':
      return h(MathFormula, { tex: token.content, block: token.block })
    case 'image':
      return image(String(token.attrGet('src')), token.content, locate)
    case 'media':
      return sentFile(token.content, locate)
    default:
      return token.content
  }
}

const code = (source: string, language: string) => (language === 'mermaid' ? h(DiagramView, { source }) : h(CodeBlock, { source, language }))

function link(href: string, children: VNodeChild[], locate: Locate) {
  if (href.startsWith('#')) return children
  return h('a', { href: REMOTE.test(href) ? href : locate(unescaped(href)), target: '_blank', rel: 'noopener noreferrer' }, children)
}

/** Loading another host's picture would tell that host whatever its address holds, so it waits for a click. */
function image(src: string, alt: string, locate: Locate) {
  if (src.startsWith('data:')) return h('img', { src, alt })
  if (REMOTE.test(src)) return link(src, [`🖼 ${alt} (${src.split('/')[2] ?? src})`], locate)
  return h('img', { src: locate(unescaped(src)), alt })
}

function sentFile(path: string, locate: Locate) {
  if (/\.(png|jpe?g|gif|webp)$/i.test(path)) return h('img', { src: locate(path), alt: fileName(path) })
  return h('a', { href: locate(path), download: '' }, `📎 ${fileName(path)}`)
}

function unescaped(path: string) {
  try {
    return decodeURIComponent(path)
  } catch {
    return path
  }
}
