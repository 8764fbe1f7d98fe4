/** A `.slides.md` file, which may be half written, cut into slides. docs/slides.md has the format. */

export interface Slide {
  title: string
  cover: boolean
  columns: string[]
  notes: string
}

const FRONT_MATTER = /^---\n(?:[\w-]+:.*\n)+---\n/
const NOTES = /^(?:notes?|备注)[:：]\s*/i
const NOT_PLAIN = /^\s*([-*+]\s|\d+[.)]\s|\||!\[)/m
const SPACED_IMAGE = /(!\[[^\]\n]{0,200}\]\()([^()<>"\n]{1,300})\)/g

/** Cuts before each line, outside code, that the test accepts. */
function cut(text: string, isMark: (line: string) => boolean): string[] {
  const parts: string[][] = [[]]
  let fenced = false
  for (const line of text.split('\n')) {
    if (/^\s*(```|~~~)/.test(line)) fenced = !fenced
    if (!fenced && isMark(line.trim())) parts.push([])
    parts.at(-1)!.push(line)
  }
  return parts.map((lines) => lines.join('\n'))
}

const between = (text: string, mark: string) => cut(text, (line) => line === mark).map((part, at) => (at ? part.replace(mark, '') : part).trim())

function slide(source: string): Slide {
  const [body, ...notes] = cut(source, (line) => NOTES.test(line))
  const [heading = '', marks, title = ''] = /^(#{1,6}) +(.*)/.exec(body!) ?? []
  const columns = between(body!.slice(heading.length).replace(SPACED_IMAGE, '$1<$2>)'), '|||')
  return { title, columns, cover: marks === '#' && columns.length === 1 && !NOT_PLAIN.test(columns[0]!), notes: notes.join('\n').trim().replace(NOTES, '') }
}

export const slides = (source: string) => between(source.replace(/\r\n/g, '\n').replace(FRONT_MATTER, ''), '---').filter(Boolean).map(slide)
