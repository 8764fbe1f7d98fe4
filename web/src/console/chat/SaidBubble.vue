<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Pencil } from 'lucide-vue-next'
import type { Shapes } from '../api'
import { moment } from '../format'
import { t } from '../text'
import CopyButton from '../ui/CopyButton.vue'
import FileChip from './FileChip.vue'

defineProps<{ message: Shapes['UserMessage'] }>()
defineEmits<{ edit: [text: string] }>()
</script>

<template>
  <div class="group mb-4 flex flex-col items-end gap-1.5">
    <p v-if="message.sender !== 'local:owner'" class="px-2 text-xs text-muted">{{ message.sender_name || message.sender }}</p>
    <div v-if="message.attachments.length" class="flex max-w-full flex-wrap justify-end gap-2">
      <FileChip v-for="file in message.attachments" :key="file.path" :file :session="message.session" />
    </div>
    <div v-if="message.text" class="flex max-w-full flex-row-reverse items-end gap-1">
      <p :title="moment(message.at!)" class="rounded-[20px] bg-sunken px-4 py-2 wrap-anywhere whitespace-pre-wrap" :class="message.origin === 'command' && 'font-mono text-[13px]'">{{ message.text }}</p>
      <div class="mb-1 flex opacity-0 transition group-hover:opacity-100 focus-within:opacity-100 pointer-coarse:opacity-100">
        <CopyButton :text="message.text" />
        <AppButton look="quiet" small :icon="Pencil" :label="t('turn.editAgain')" @click="$emit('edit', message.text)" />
      </div>
    </div>
  </div>
</template>
