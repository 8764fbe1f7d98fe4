<script setup lang="ts">
/** Asks for one text, and stays open, with the text, until that is saved. */
import AppButton from '@shared/AppButton.vue'
import { ref, useId } from 'vue'
import { attempt } from '../notices'
import { t } from '../text'
import AppDialog from './AppDialog.vue'

const props = defineProps<{ title: string; text: string; long?: boolean; hint?: string; action?: string; save: (text: string) => Promise<unknown> }>()
const emit = defineEmits<{ close: [] }>()
const form = useId()
const typed = ref(props.text)
const busy = ref(false)

async function submit() {
  busy.value = true
  if (await attempt(() => props.save(typed.value.trim()))) emit('close')
  busy.value = false
}
</script>

<template>
  <AppDialog :title @close="$emit('close')">
    <form :id="form" @submit.prevent="submit">
      <textarea v-if="long" v-model="typed" autofocus rows="6" :aria-label="title" class="field" />
      <input v-else v-model="typed" autofocus :aria-label="title" class="field" />
      <p v-if="hint" class="hint mt-2">{{ hint }}</p>
    </form>
    <template #actions>
      <AppButton type="submit" look="accent" :form :disabled="busy || !typed.trim()">{{ action ?? t('app.save') }}</AppButton>
    </template>
  </AppDialog>
</template>
