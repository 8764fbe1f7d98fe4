/** A setting's value as text in a form, and back. */
import type { Shapes } from '../../api'
import { t } from '../../text'

export type Field = Shapes['SettingField']
/** By name, what has been typed into those fields that were touched. */
export type Typed = Record<string, string | undefined>

export function asText(field: Field, value: unknown): string {
  if (value == null) return ''
  if (field.kind === 'json') return JSON.stringify(value)
  return Array.isArray(value) ? value.join('\n') : String(value)
}

/** An emptied field is null, which brings its default back. */
export function changesOf(fields: Field[], typed: Typed): [name: string, value: unknown][] {
  return fields.filter(({ name }) => name in typed).map((field) => [field.name, typed[field.name]?.trim() ? parsed(field, typed[field.name]!.trim()) : null])
}

function parsed(field: Field, text: string): unknown {
  if (field.kind === 'list') return text.split(/\s*\n\s*/)
  if (field.kind === 'switch') return text === 'true'
  if (field.kind === 'number') return Number.isFinite(Number(text)) ? Number(text) : text // the gateway says what is wrong
  if (field.kind !== 'json') return text
  try {
    return JSON.parse(text)
  } catch {
    throw new Error(t('settings.badJson', { name: field.name }))
  }
}
