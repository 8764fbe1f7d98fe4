/** Every text is a pair, English then Chinese, so that neither can be left out. A wrong key is a type error. */
import { pageI18n } from '@shared/i18n'
import app from './app'
import chat from './chat'
import extensions from './extensions'
import pages from './pages'

type Tree = { readonly [name: string]: readonly [string, string] | Tree }
type Keys<T> = { [K in keyof T & string]: T[K] extends readonly string[] ? K : `${K}.${Keys<T[K]>}` }[keyof T & string]
type Words = { [name: string]: string | Words }

const all = { ...app, ...chat, ...extensions, ...pages } satisfies Tree

function side(tree: Tree, index: 0 | 1): Words {
  return Object.fromEntries(Object.entries(tree).map(([name, node]) => [name, Array.isArray(node) ? node[index] : side(node as Tree, index)]))
}

export const i18n = pageI18n({ en: side(all, 0), zh: side(all, 1) })
export const t = (key: Keys<typeof all>, values: Record<string, unknown> = {}): string => i18n.global.t(key, values)

/** For a name that the gateway or a plug-in makes up, and which may have no text here. */
export const tOr = (key: string, otherwise: string): string => (i18n.global.te(key) ? i18n.global.t(key) : otherwise)
