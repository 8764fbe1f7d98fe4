import { ref } from 'vue'

/** For a form that stays open, and shows the cause, when `work` fails. */
export function useSubmit(work: () => Promise<unknown>) {
  const busy = ref(false)
  const error = ref('')

  async function submit() {
    busy.value = true
    error.value = ''
    await work().catch((failure: Error) => (error.value = failure.message))
    busy.value = false
  }

  return { busy, error, submit }
}
