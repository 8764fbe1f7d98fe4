<script setup lang="ts">
import { ArrowUp } from 'lucide-vue-next'
import { computed, useTemplateRef, watch } from 'vue'
import { useI18n } from 'vue-i18n'
import AppButton from './AppButton.vue'

/** `attached` lets it be sent with no words; `held` keeps it from being sent. */
const { limit = Infinity, attached, held } = defineProps<{ placeholder: string; limit?: number; attached?: boolean; held?: boolean }>()
/** `key` comes before Enter is acted on, and never from an input method. A menu claims it with preventDefault. */
const emit = defineEmits<{ send: [text: string]; key: [event: KeyboardEvent] }>()
const draft = defineModel<string>({ required: true })
const { t } = useI18n()
const field = useTemplateRef('field')

const room = computed(() => limit - [...draft.value].length)
const ready = computed(() => (attached || draft.value.trim() !== '') && !held && room.value >= 0)

function send() {
  if (!ready.value) return
  const text = draft.value.trim()
  draft.value = ''
  emit('send', text)
  field.value?.focus()
}

function onKey(event: KeyboardEvent) {
  // Safari ends the composition before the keydown that confirms it, and marks that key only by 229.
  if (event.isComposing || event.keyCode === 229) return
  emit('key', event)
  if (event.key !== 'Enter' || event.shiftKey || event.defaultPrevented) return
  event.preventDefault()
  send()
}

function fit() {
  if (!field.value) return
  field.value.style.height = 'auto'
  if (draft.value) field.value.style.height = `${field.value.scrollHeight}px`
}

watch([draft, field], fit, { flush: 'post' })
defineExpose({ focus: () => field.value?.focus() })
</script>

<template>
  <form class="rounded-[26px] border bg-surface p-1.5 shadow-xs transition focus-within:border-accent" @submit.prevent="send">
    <slot name="above" />
    <div class="flex items-end gap-1.5">
      <textarea
        ref="field"
        v-model="draft"
        rows="1"
        enterkeyhint="send"
        :placeholder
        :aria-label="placeholder"
        class="max-h-40 min-w-0 flex-1 resize-none py-2 pl-3 text-base leading-6 outline-none placeholder:truncate placeholder:text-muted"
        @keydown="onKey"
      />
      <span v-if="room < 50" class="pb-2.5 text-xs tabular-nums" :class="room < 0 ? 'text-accent-ink' : 'text-muted'">{{ room }}</span>
      <slot name="actions" />
      <AppButton type="submit" look="accent" :icon="ArrowUp" :label="t('shared.send')" :disabled="!ready" />
    </div>
    <slot name="below" />
  </form>
</template>
