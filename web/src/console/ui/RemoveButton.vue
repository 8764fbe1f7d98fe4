<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Trash2 } from 'lucide-vue-next'
import { ref } from 'vue'
import { t } from '../text'
import AppDialog from './AppDialog.vue'

defineProps<{ name: string; note?: string }>()
defineEmits<{ remove: [] }>()
const asking = ref(false)
</script>

<template>
  <AppButton look="quiet" small :icon="Trash2" :label="`${t('app.remove')}: ${name}`" @click="asking = true" />
  <AppDialog v-if="asking" :title="t('app.remove')" @close="asking = false">
    <p class="text-sm wrap-anywhere">{{ t('app.removeQuestion', { name }) }}</p>
    <p v-if="note" class="hint mt-2">{{ note }}</p>
    <template #actions>
      <AppButton @click="asking = false">{{ t('app.cancel') }}</AppButton>
      <AppButton look="accent" @click="((asking = false), $emit('remove'))">{{ t('app.remove') }}</AppButton>
    </template>
  </AppDialog>
</template>
