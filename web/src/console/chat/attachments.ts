import { useEventListener } from '@vueuse/core'
import { type Ref, ref } from 'vue'
import { api, type Shapes } from '../api'
import { attempt, notify } from '../notices'
import { t } from '../text'

const MAX_BYTES = 25 * 2 ** 20
const MAX_FILES = 20

/** Uploads files into `files`: those that are picked, and any pasted or dropped on the page. */
export function useAttachments(session: string, files: Ref<Shapes['Attachment'][]>) {
  const uploading = ref(0)
  const dragging = ref(false)

  async function upload(file: File) {
    if (file.size > MAX_BYTES || files.value.length + uploading.value >= MAX_FILES) return notify(t('composer.tooMuch', { name: file.name }), 'bad')
    uploading.value++
    await attempt(async () => {
      const stored = await api('post', '/api/files', { name: file.name, session }, file)
      files.value = [...files.value, stored]
    })
    uploading.value--
  }

  const add = (list?: FileList | null) => [...(list ?? [])].forEach(upload)

  useEventListener('paste', ({ clipboardData }) => {
    // Office programs put a picture of the text beside the text.
    if (!(clipboardData?.types.includes('text/html') && clipboardData.types.includes('text/plain'))) add(clipboardData?.files)
  })
  useEventListener(['dragover', 'dragleave', 'drop'], (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    dragging.value = event.type === 'dragover'
    if (event.type === 'drop') add(event.dataTransfer.files)
  })

  return { add, uploading, dragging }
}
