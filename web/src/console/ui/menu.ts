import { nextTick, type Ref, ref, watch } from 'vue'

/** Arrow keys and Enter for a list whose focus stays in a text field. */
export function useMenu<T>(items: Ref<T[]>, choose: (item: T) => void) {
  const active = ref(0)
  watch(items, () => (active.value = 0))

  function onKey(event: KeyboardEvent) {
    const { length } = items.value
    if (event.isComposing || event.keyCode === 229 || !length) return
    const step = { ArrowDown: 1, ArrowUp: length - 1 }[event.key]
    if (step !== undefined) active.value = (active.value + step) % length
    else if (event.key === 'Enter') choose(items.value[active.value]!)
    else return
    event.preventDefault()
    nextTick(() => document.querySelector('[role=option][aria-selected=true]')?.scrollIntoView({ block: 'nearest' }))
  }

  return { active, onKey }
}
