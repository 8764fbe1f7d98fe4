/** Which file is drawn beside the chat. It is in the address, so a reload keeps it. */
import { FileText, PanelsTopLeft, Presentation, Shapes, Workflow } from 'lucide-vue-next'
import { computed, reactive, watch } from 'vue'
import { useRoute, useRouter } from 'vue-router'
import type { useConversation } from '../chat/conversation'
import { all, calls, type Turn } from '../chat/turns'

const KINDS = [
  { name: 'slides', pattern: /\.slides\.md$/i, icon: Presentation },
  { name: 'document', pattern: /\.(md|markdown)$/i, icon: FileText },
  { name: 'diagram', pattern: /\.(mmd|mermaid)$/i, icon: Workflow },
  { name: 'page', pattern: /\.html?$/i, icon: PanelsTopLeft },
  { name: 'picture', pattern: /\.svg$/i, icon: Shapes },
] as const
const UPKEEP = /^(memory\/|prompts\/|skills\/|(IDENTITY|SOUL|AGENTS|TOOLS|USER|HEARTBEAT|MEMORY)\.md$)/

export const kindOf = (path: string) => KINDS.find(({ pattern }) => pattern.test(path))

/** A string field of JSON that may have been cut off anywhere. */
function field(json: string, name: string): { text: string; whole: boolean } | undefined {
  const found = new RegExp(String.raw`[{,]\s*"${name}"\s*:\s*"((?:[^"\\]+|\\u[\da-fA-F]{4}|\\["\\/bfnrt])*)(")?`).exec(json)
  // eslint-disable-next-line no-control-regex -- some models leave them unescaped
  const escaped = found?.[1]!.replace(/[\x00-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1))
  return found ? { text: JSON.parse(`"${escaped}"`), whole: !!found[2] } : undefined
}

function drawable(json: string): string[] {
  const path = field(json, 'path')
  return path?.whole && kindOf(path.text) ? [path.text.replace(/^\.\//, '')] : []
}

export function written(turn: Turn): string[] {
  const writes = calls(turn).filter(({ call, result }) => ['write', 'edit'].includes(call.name) && result?.status === 'ok')
  return [...new Set(writes.flatMap(({ call }) => drawable(call.arguments)))]
}

export function useCanvas(conversation: ReturnType<typeof useConversation>) {
  const [route, router] = [useRoute(), useRouter()]
  const path = computed(() => (typeof route.query.file === 'string' && kindOf(route.query.file) ? route.query.file : ''))

  /** Files that are being written, or whose call has yet to run. */
  const writing = computed(() => {
    const open = conversation.running ? calls(conversation.running).filter(({ result }) => !result) : []
    const pending = [...open.map(({ call }) => ({ tool: call.name, text: call.arguments })), ...conversation.draft.calls]
    return new Map(pending.filter(({ tool }) => tool === 'write').flatMap(({ text }) => drawable(text).map((path) => [path, field(text, 'content')?.text ?? ''] as const)))
  })

  watch(
    () => [...writing.value.keys()].findLast((path) => !UPKEEP.test(path)),
    (file) => file && matchMedia('(min-width: 64rem)').matches && router.replace({ query: { file } }),
  )

  const version = computed(() => conversation.turns.slice(-2).flatMap((turn) => [...all(turn, 'tool_result'), ...all(turn, 'turn_ended')]).at(-1)?.seq ?? 0)
  return reactive({ path, version, live: computed(() => writing.value.get(path.value)) })
}
