<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Code, Download, Eye, FileDown, X } from 'lucide-vue-next'
import { ref, watch } from 'vue'
import { address, type ApiError, request } from '../api'
import { provideEdition, save } from '../files'
import { fileName } from '../format'
import { useLoad } from '../load'
import MarkdownText from '../markdown/MarkdownText.vue'
import { attempt } from '../notices'
import { t } from '../text'
import LoadState from '../ui/LoadState.vue'
import StatusBadge from '../ui/StatusBadge.vue'
import { kindOf } from './canvas'
import { drawDiagram, pictureOf } from './diagram'
import DiagramView from './DiagramView.vue'
import SandboxFrame from './SandboxFrame.vue'
import SlideDeck from './SlideDeck.vue'

/** `live` is the text so far, while it is being written. `version` changes whenever the file may have. */
const props = defineProps<{ session: string; path: string; live?: string; version: number }>()
const { session, path } = props
const kind = kindOf(path)!
const name = fileName(path)
const folder = path.slice(0, -name.length)
const raw = ref(false)
provideEdition(() => props.version)

const file = useLoad(async () => props.live ?? (await request(address('/api/files', { path, session })).catch(gone)).text(), { when: () => [props.version, props.live === undefined].join() })
watch(
  () => props.live,
  (text) => text !== undefined && (file.data = text),
)

function gone(error: ApiError): never {
  if (error.status === 404 && props.live === undefined) file.data = undefined
  throw error
}

const exportDiagram = async () => save(await drawDiagram(file.data!), name.replace(/\.\w+$/, '.svg'))
const exportSlides = async () => save(await (await request(address('/api/slides/pptx', { path, session }))).blob(), name.replace(kind.pattern, '.pptx'))
</script>

<template>
  <section :aria-label="t('canvas.title')" class="flex min-w-0 flex-[1.1] flex-col bg-surface lg:border-l">
    <h1 class="sr-only lg:hidden">{{ t('canvas.title') }}</h1>
    <div class="flex h-14 shrink-0 items-center gap-1.5 border-b pr-2 pl-4">
      <component :is="kind.icon" :size="16" class="mr-1 shrink-0 text-accent-ink" />
      <h2 class="mr-auto truncate text-sm font-medium">{{ name }}</h2>
      <StatusBadge v-if="live !== undefined" tone="warn">{{ t('canvas.writing') }}</StatusBadge>
      <template v-else-if="file.data !== undefined">
        <AppButton v-if="kind.name === 'slides'" small :icon="Download" @click="attempt(exportSlides)">PowerPoint</AppButton>
        <AppButton v-if="kind.name === 'diagram'" small :icon="Download" @click="attempt(exportDiagram)">SVG</AppButton>
        <AppButton look="quiet" small :icon="FileDown" :label="t('canvas.download', { name })" @click="save(file.data, name)" />
      </template>
      <AppButton look="quiet" small :icon="raw ? Eye : Code" :label="t(raw ? 'canvas.preview' : 'canvas.source')" @click="raw = !raw" />
      <AppButton look="quiet" small :icon="X" :label="t('app.close')" @click="$router.replace({ query: {} })" />
    </div>
    <div tabindex="0" class="relative min-h-0 flex-1 overflow-auto -outline-offset-2">
      <LoadState v-slot="{ data }" :load="file" class="p-6">
        <pre v-if="raw" class="verbatim m-4">{{ data }}</pre>
        <SlideDeck v-else-if="kind.name === 'slides'" :source="data" :streaming="live !== undefined" :session :folder />
        <DiagramView v-else-if="kind.name === 'diagram'" :source="data" :streaming="live !== undefined" class="m-5" />
        <SandboxFrame v-else-if="kind.name === 'page'" :html="data" :title="name" />
        <img v-else-if="kind.name === 'picture'" :src="pictureOf(data)" :alt="name" class="mx-auto w-full bg-white p-6" />
        <MarkdownText v-else :text="data" :streaming="live !== undefined" :session :folder class="mx-auto max-w-2xl px-6 py-8 text-[15px] sm:px-10" />
      </LoadState>
    </div>
  </section>
</template>
