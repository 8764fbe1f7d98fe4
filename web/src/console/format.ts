import { language } from '@shared/i18n'

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const

const locale = () => (navigator.language.startsWith(language.value) ? navigator.language : language.value)

export const count = (n: number) => n.toLocaleString(locale(), { notation: 'compact', maximumFractionDigits: 1 })
export const money = (usd: number) => `$${usd.toFixed(usd && usd < 0.1 ? 4 : 2)}`
export const seconds = (n: number) => (n < 1 ? `${Math.round(n * 1000)} ms` : `${n.toFixed(1)} s`)
export const megabytes = (bytes: number) => `${Math.round(bytes / 1e6).toLocaleString(locale())} MB`
export const fileName = (path: string) => path.slice(path.lastIndexOf('/') + 1)
export const day = (date: string) => new Date(`${date}T00:00`).toLocaleDateString(locale(), { month: 'short', day: 'numeric' })

/** Numbered from Sunday, which 1 January 2023 was. */
export const weekdays = (days: number[]) => new Intl.ListFormat(locale()).format(days.map((n) => new Date(2023, 0, 1 + n).toLocaleDateString(locale(), { weekday: 'short' })))

export function moment(iso: string) {
  const date = new Date(iso)
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : 'numeric'
  return date.toLocaleString(locale(), { year, month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' })
}

export function relative(iso: string) {
  const gap = (Date.parse(iso) - Date.now()) / 1000
  const [unit, size] = UNITS.find(([, size]) => Math.abs(gap) >= size) ?? ['second', 1]
  return new Intl.RelativeTimeFormat(locale()).format(Math.round(gap / size), unit)
}
