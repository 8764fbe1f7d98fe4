<script setup lang="ts">
/** Modal for as long as it is mounted. */
import AppButton from '@shared/AppButton.vue'
import { X } from 'lucide-vue-next'
import { onMounted, useTemplateRef } from 'vue'
import { t } from '../text'

defineProps<{ title: string; wide?: boolean }>()
defineEmits<{ close: [] }>()
const dialog = useTemplateRef('dialog')
onMounted(() => dialog.value!.showModal())
</script>

<template>
  <dialog
    ref="dialog"
    :aria-label="title"
    class="mx-auto mt-[9dvh] max-h-[82dvh] w-[calc(100%-1.5rem)] animate-rise flex-col rounded-3xl border bg-surface text-base text-ink shadow-2xl backdrop:bg-black/45 open:flex"
    :class="wide ? 'max-w-3xl' : 'max-w-lg'"
    @close="$emit('close')"
    @mousedown.self="dialog!.close()"
  >
    <div class="flex items-center justify-between pt-4 pr-3 pb-2 pl-5">
      <h2 class="font-semibold">{{ title }}</h2>
      <AppButton look="quiet" small :icon="X" :label="t('app.close')" @click="dialog!.close()" />
    </div>
    <div tabindex="0" class="relative min-h-0 overflow-y-auto px-5 pt-1 pb-5 -outline-offset-2"><slot /></div>
    <div v-if="$slots.actions" class="flex flex-wrap justify-end gap-2 border-t px-5 py-3"><slot name="actions" /></div>
  </dialog>
</template>
