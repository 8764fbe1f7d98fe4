<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import MessageComposer from '@shared/MessageComposer.vue'
import { stored } from '@shared/stored'
import { useFileDialog } from '@vueuse/core'
import { LoaderCircle, Paperclip, Square, X } from 'lucide-vue-next'
import { onMounted, useTemplateRef } from 'vue'
import { useGateway } from '../gateway'
import { t } from '../text'
import { useAttachments } from './attachments'
import ComposerChoices from './ComposerChoices.vue'
import FileChip from './FileChip.vue'
import SlashMenu from './SlashMenu.vue'
import type { Files } from './unsent'

const props = defineProps<{ session: string; draftName: string; model?: string; running?: boolean }>()
const emit = defineEmits<{ send: [text: string, files: Files]; model: [name: string] }>()
const gateway = useGateway()
const text = stored(`draft.${props.draftName}`, '')
const files = stored<Files>(`files.${props.draftName}`, [])
const { add, uploading, dragging } = useAttachments(props.session, files)
const picker = useFileDialog({ reset: true })
const box = useTemplateRef('box')
const menu = useTemplateRef('menu')

function send(words: string) {
  emit('send', words, files.value.splice(0))
}

/** Whatever was being typed is kept. */
function fill(words: string, attached: Files = []) {
  files.value.push(...attached)
  text.value = [text.value, words].filter(Boolean).join('\n')
  box.value!.focus()
}

picker.onChange(add)
onMounted(() => matchMedia('(pointer: fine)').matches && box.value!.focus())
defineExpose({ fill })
</script>

<template>
  <div class="relative">
    <SlashMenu ref="menu" v-model="text" />
    <p v-if="gateway.status.data?.model.notice" class="hint px-4 pb-1">{{ t('setup.tiny') }} <RouterLink to="/model" class="link">{{ t('setup.change') }}</RouterLink></p>
    <MessageComposer ref="box" v-model="text" :placeholder="t(dragging ? 'composer.drop' : running ? 'composer.queue' : 'composer.placeholder')" :attached="files.length > 0" :held="uploading > 0" :class="dragging ? 'border-accent! ring-4 ring-accent/15' : 'focus-within:border-ink/35! focus-within:shadow-md'" @send="send" @key="menu!.onKey($event)">
      <template #above>
        <div v-if="files.length || uploading" class="flex flex-wrap items-center gap-2 p-1.5">
          <span v-for="(file, at) in files" :key="file.path" class="flex min-w-0 items-center">
            <FileChip :file :session small />
            <AppButton look="quiet" small :icon="X" :label="`${t('app.remove')}: ${file.path}`" @click="files.splice(at, 1)" />
          </span>
          <LoaderCircle v-if="uploading" :size="18" role="img" :aria-label="t('app.loading')" class="animate-spin text-muted" />
        </div>
      </template>
      <template #actions>
        <AppButton v-if="running" :icon="Square" :label="t('composer.stop')" class="*:size-3.5 *:fill-current" @click="$emit('send', '/stop', [])" />
      </template>
      <template #below>
        <div class="flex items-center gap-0.5 pl-1">
          <AppButton look="quiet" small :icon="Paperclip" :label="t('composer.attach')" @click="picker.open()" />
          <ComposerChoices :model @model="$emit('model', $event)" />
        </div>
      </template>
    </MessageComposer>
  </div>
</template>
