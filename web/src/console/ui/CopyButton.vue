<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { copy } from '@shared/clipboard'
import { refAutoReset } from '@vueuse/core'
import { Check, Copy } from 'lucide-vue-next'
import { t } from '../text'

const props = defineProps<{ text: string }>()
const copied = refAutoReset(false, 1500)
const run = async () => (copied.value = await copy(props.text))
</script>

<template>
  <AppButton look="quiet" small :icon="copied ? Check : Copy" :label="t(copied ? 'app.copied' : 'app.copy')" @click="run" />
</template>
