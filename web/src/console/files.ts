/** Where a workspace's files are fetched from, and saving one. */
import { inject, type InjectionKey, provide } from 'vue'
import { address } from './api'

const EDITION: InjectionKey<() => string | number | undefined> = Symbol()

/** A page keeps showing the picture that it first got from an address, so a file that may be newer needs another. */
export const provideEdition = (edition: () => string | number | undefined) => provide(EDITION, edition)

export function useFileAddress() {
  const edition = inject(EDITION, undefined)
  return (path: string, session?: string) => address('/api/files', { path, session, edition: edition?.() })
}

export const download = (href: string, name: string) => Object.assign(document.createElement('a'), { href, download: name }).click()

export function save(content: BlobPart, name: string) {
  const href = URL.createObjectURL(new Blob([content]))
  download(href, name)
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
